"""The method `search` of SMKM: branch on labels, and bound by the K worst margins so far."""
