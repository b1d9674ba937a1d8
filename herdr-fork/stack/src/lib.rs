//! Fetches the pinned herdr and applies, exports and rebases the patches.
