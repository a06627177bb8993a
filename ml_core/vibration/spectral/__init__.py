"""The default model: spectral signatures and fault lines."""
