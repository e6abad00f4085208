"""What daylit made of each photo, in the form that a review shows and that the record of outputs keeps."""
