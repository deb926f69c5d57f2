# NAME is built from bench_NAME.c.
foreach name : ['placement']
  executable('bench_' + name, 'bench_' + name + '.c', dependencies: common)
endforeach
