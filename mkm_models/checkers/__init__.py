"""The checkers of certificates. They share no code with the methods: only the `tasks`, which state the problems.

`docs/certificates.md` specifies what they read.
"""
