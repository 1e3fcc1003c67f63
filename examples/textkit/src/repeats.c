#include "textkit.h"

size_t count_repeats(const char *text, size_t window) {
  size_t repeats = 0;
  for (size_t at = 0; text[at]; at++) {
    size_t same = 0;
    for (size_t back = 1; back <= window && back <= at; back++) same += text[at - back] == text[at];
    repeats += same > 0;
  }
  return repeats;
}
