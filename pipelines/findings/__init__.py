"""What needs attention: its life, the journal of what people did, and notices."""
