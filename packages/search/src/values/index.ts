export { MARKER } from './guess.ts'
export { leavesOf, optionsOf, rootSlot, takesId, withValue } from './slot.ts'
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
