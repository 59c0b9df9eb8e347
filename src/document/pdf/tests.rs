//! Layouts, drawn with our own text, and what is read from them.
