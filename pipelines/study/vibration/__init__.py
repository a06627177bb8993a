"""The experiments of the SRMANet paper."""
