/* Notices when Rack or Sinatra is loaded, and hands its classes to lib/vmscope/requests.rb. Ruby's
 * own event for a class would switch a JIT off, so this wraps Class#inherited. */
#ifndef VMSCOPE_RUBY_FRAMEWORKS_H
#define VMSCOPE_RUBY_FRAMEWORKS_H

void frameworks_watch(void);

#endif
