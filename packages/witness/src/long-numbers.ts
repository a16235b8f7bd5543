// Strings are matched too, so that the digits inside them are passed over.
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g

function significantDigits(number: string): string {
  const digits = number.replace(/[eE].*|[-.]/g, '')
  let end = digits.length
  while (digits[end - 1] === '0') end--
  return digits.slice(0, end).replace(/^0+/, '')
}

/** JSON text with each number that `JSON.parse` would round turned into a string, after `mark`. */
export function quoteLongNumbers(json: string, mark = ''): string {
  return json.replace(STRING_OR_NUMBER, (token) =>
    token[0] === '"' || significantDigits(token) === significantDigits(String(Number(token)))
      ? token
      : `"${mark}${token}"`,
  )
}
