"""What every family of problems is made of, and the one check behind every answer. It knows no concrete problem."""
