"""The experiments and explanations for DA-RNN and Informer."""
