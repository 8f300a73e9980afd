"""What is measured about a file's sites and samples, and every choice that follows from it."""
