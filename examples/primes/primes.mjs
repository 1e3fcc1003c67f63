/** How many primes are below `limit`. */
export function countPrimes(limit) {
  let count = 0;
  for (let number = 2; number < limit; number++) {
    let divisor = 2;
    while (number % divisor !== 0) divisor++;
    if (divisor === number) count++;
  }
  return count;
}
