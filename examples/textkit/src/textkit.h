#include <stddef.h>

/* How many words a text has. Spaces part them. */
size_t count_words(const char *text);

/* How many letters are the same as one of the `window` letters before them. */
size_t count_repeats(const char *text, size_t window);

/* Puts the letters of a text in order. */
void sort_letters(char *text);
