export { leavesOf, optionsOf, rootSlot, withValue } from './slot.ts'
export {
  isFreeText,
  isIdName,
  kindOf,
  type Scalar,
  seriesOf,
  tokensIn,
  visitScalars,
  wordsOf,
} from './words.ts'
