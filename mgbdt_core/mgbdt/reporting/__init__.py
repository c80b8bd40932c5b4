"""What a fitted model decided and how it does on test rows, as text and as a page."""
