"""Diagnosis of gearboxes and bearings from raw vibration."""
