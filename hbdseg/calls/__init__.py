"""From blocks to packed calls: what each call is taken to mean, and how calls are counted and stored."""
