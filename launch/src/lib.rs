//! Both sides of job start-up for Weft.
