"""What `check` and `correct` share: finding, reading and correcting documents."""
