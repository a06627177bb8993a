"""The site file, and the monitors that it declares."""
