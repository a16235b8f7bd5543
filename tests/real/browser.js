import { chromium } from 'playwright-core'
import { closing } from '../support/fixtures.js'
import { onPath } from '../support/tools.js'

export async function openBrowser() {
  return closing(
    await chromium.launch({
      executablePath: onPath('chromium'),
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
    }),
  )
}

/** What is wrong with a page's layout, as it is run in the page: what sticks out, and words that are cut in two. */
export function layoutFaults() {
  const clipped = [...document.querySelectorAll('body *')]
    .filter(
      (element) =>
        element.getBoundingClientRect().right > innerWidth ||
        (element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1),
    )
    .map(({ tagName, textContent }) => `${tagName} ${textContent.slice(0, 40)}`)
  const broken = []
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    for (const { 0: word, index } of node.data.matchAll(/(?<!\S)[A-Za-z]{4,16}(?!\S)/g)) {
      const range = new Range()
      range.setStart(node, index)
      range.setEnd(node, index + word.length)
      if (range.getClientRects().length > 1) broken.push(word)
    }
  }
  return [...clipped, ...broken]
}
