"""Measures whether generated queries agree with real questions about which changes are harmful."""
