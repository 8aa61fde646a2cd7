"""Split raw text into sentences and words, keeping their character offsets."""
