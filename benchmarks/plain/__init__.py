"""The networks as their equations read, with no thought for speed.

They are the peers of the training benchmarks, and what the tests hold the fast versions against.
Each is built from the product's network, whose weights it shares or copies.
"""
