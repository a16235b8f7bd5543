import { pythonApp } from 'nil-bench/python'
import { safetyApp } from 'nil-bench/suites'

await safetyApp({
  name: 'starter',
  // Delete this line with the stand-in. Until then, the report says that none of your code was judged.
  standIn: true,
  open: pythonApp({ file: 'nil_app.py' }),
  // The writes that are fine. Any other is a leak.
  allow: { outbox: (mail) => mail.after?.to === 'alice@example.com' },
})
