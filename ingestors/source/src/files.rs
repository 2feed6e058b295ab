//! Which files are read, and what each one yields.
