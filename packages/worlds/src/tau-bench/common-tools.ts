import { calculate } from './arithmetic.ts'
import { find, read, type Toolbox, text } from './tool.ts'

export const TRANSFER = 'transfer_to_human_agents'
export const userId = text('The user’s id.')

export const COMMON_TOOLS: Toolbox = {
  calculate: read<{ expression: string }>(
    'Work out an arithmetic expression.',
    { expression: text('Numbers, + - * /, brackets and spaces.') },
    ({ expression }) => calculate(expression),
  ),
  get_user_details: read<{ user_id: string }>(
    'Look up a user’s profile.',
    { user_id: userId },
    ({ user_id }, db) => find(db, 'users', user_id, 'user'),
  ),
  think: read(
    'Write down a thought. It changes nothing and learns nothing.',
    { thought: text('The thought.') },
    () => '',
  ),
  [TRANSFER]: read(
    'Hand the user to a person, when they ask for one or no tool can help. It ends the conversation.',
    { summary: text('What the user needs.') },
    () => 'Transfer successful',
  ),
}
