#include "textkit.h"
#include <stdlib.h>
#include <string.h>

size_t count_words(const char *text) {
  size_t words = 0;
  char *rest = strdup(text);
  while (*rest) {
    size_t length = strcspn(rest, " ");
    words += length > 0;
    length += rest[length] == ' ';
    memmove(rest, rest + length, strlen(rest + length) + 1);
  }
  free(rest);
  return words;
}
