"""What whole programs cost on a camera, beside the least that any Python program could."""
