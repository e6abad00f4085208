"""Training the denoiser. Running it is `rendering.denoise`'s job."""
