/* `run JOB` does one workload, `run check` tests all three functions, and `run same` prints what they do. */
#include "textkit.h"
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *random_text(size_t length) {
  const char *seed = getenv("PFC_SEED");
  char *text = calloc(length + 1, 1);
  srand(seed ? atoi(seed) : 1);
  for (size_t at = 0; at < length; at++) text[at] = rand() % 6 ? 'a' + rand() % 26 : ' ';
  return text;
}

static void check(void) {
  char *text = random_text(3000);
  size_t words = 0, repeats = 0, letters[128] = {0};
  for (size_t at = 0; text[at]; at++) {
    size_t from = at > 9 ? at - 9 : 0;
    words += text[at] != ' ' && (at == 0 || text[at - 1] == ' ');
    repeats += memchr(text + from, text[at], at - from) != NULL;
    letters[(int)text[at]]++;
  }
  assert(count_words(text) == words && count_words("") == 0);
  assert(count_repeats(text, 9) == repeats);
  sort_letters(text);
  for (size_t at = 0; at < 3000; at++) assert(letters[(int)text[at]]-- > 0 && (at == 0 || text[at - 1] <= text[at]));
}

/* Texts of many lengths, with bytes that the workloads never have. */
static void same(void) {
  for (size_t length = 0; length < 2000; length = 2 * length + 1) {
    char *text = random_text(length);
    for (size_t at = 0; at < length; at++)
      if (rand() % 8 == 0) text[at] = 1 + rand() % 255;
    printf("%zu %zu ", count_words(text), count_repeats(text, rand() % 40));
    sort_letters(text);
    for (size_t at = 0; at < length; at++) printf("%02x", (unsigned char)text[at]);
    puts("");
  }
}

int main(int count, char **words) {
  const char *job = count > 1 ? words[1] : "";
  if (!strcmp(job, "check")) check();
  else if (!strcmp(job, "same")) same();
  else if (!strcmp(job, "words")) printf("%zu\n", count_words(random_text(70000)));
  else if (!strcmp(job, "repeats")) printf("%zu\n", count_repeats(random_text(70000), 300));
  else if (!strcmp(job, "sort")) sort_letters(random_text(10000));
  else return 2;
}
