"""Video head impulse exports in, gains and saccades out."""
