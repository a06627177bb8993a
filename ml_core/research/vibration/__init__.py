"""SRMANet's experiments and explanations."""
