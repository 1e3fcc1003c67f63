import { gitPrStory } from "../support/git-pr-story.ts";
import { test } from "../support/test.ts";

test("lanes alternate, merge, and leave a main that verifies and applies", ({ world }) => gitPrStory(world));
