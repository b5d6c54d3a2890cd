"""The method `cores`: branch on which point of a conflicting set is given up."""
