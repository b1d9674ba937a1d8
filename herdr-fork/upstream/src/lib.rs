//! The pinned herdr with the patches applied.
