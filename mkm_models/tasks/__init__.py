"""Each exact method's problem as plain numbers. A method solves it, and a certificate is checked against it."""
