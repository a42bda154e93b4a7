"""BitSeq's model: each fragment comes from one transcript, with Dirichlet abundances."""
