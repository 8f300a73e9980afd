"""Which contigs are sex contigs, and which samples have two copies of them."""
