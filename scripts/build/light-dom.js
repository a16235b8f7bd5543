import { parseHTML } from 'linkedom/worker'

// Stands in for jsdom inside d3-node, which asks it only for an empty document. jsdom would add over a
// hundred packages to an install, and more than half a second to every run.
export class JSDOM {
  window = parseHTML('<!doctype html><html><body></body></html>')
}
