"""The numerical routines that several methods share."""
