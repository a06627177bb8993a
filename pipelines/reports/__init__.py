"""The HTML report: pages as plain data, and what writes them."""
