"""What people say about gaps: reasons, owners and comments."""
