"""An OPC UA server as a source. No service that writes is ever called."""
