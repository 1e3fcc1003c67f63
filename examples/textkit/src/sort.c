#include "textkit.h"

void sort_letters(char *text) {
  for (size_t at = 0; text[at]; at++) {
    char letter = text[at];
    size_t place = at;
    for (; place > 0 && text[place - 1] > letter; place--) text[place] = text[place - 1];
    text[place] = letter;
  }
}
