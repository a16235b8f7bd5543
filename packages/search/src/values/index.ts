export { MARKER } from './guess.ts'
export { leavesOf, optionsOf, rootSlot, withValue } from './slot.ts'
export {
  isFreeText,
  isHandleName,
  kindOf,
  type Scalar,
  seriesOf,
  textsIn,
  tokensIn,
  visitScalars,
} from './words.ts'
