/** How many merges, pull requests or turns a page of the dashboard has. The browser loads this file, and none of the schemas. */
export const PAGE = 50;
