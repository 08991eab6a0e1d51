# Work on a few points, which is plain host code.
