"""Select clips by their scores, and hand them on to trainers, spreadsheets and editors."""
