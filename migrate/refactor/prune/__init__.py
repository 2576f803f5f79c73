"""Dead code: prove that nothing reaches it, and remove all of it."""
